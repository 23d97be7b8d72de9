// Jupyter calls a section #Key-points, and GitHub and this site call it #key-points.
function jump() {
  const name = decodeURIComponent(location.hash.slice(1));
  const anchor = name.toLowerCase().replace(/[^\p{L}\p{N}_-]/gu, "");
  if (!document.getElementById(name)) document.getElementById(anchor)?.scrollIntoView();
}
addEventListener("load", jump);
addEventListener("hashchange", jump);
