// `course model --site` prints a link that ends in #key=…. Only the browser version can keep that
// key, so go straight there, and leave no step in the tab's history that holds it.
function handOver() {
  if (!new URLSearchParams(location.hash.slice(1)).has("key")) return;
  const start = document.getElementById("start");
  if (start) location.replace(start.href + location.hash);
  else history.replaceState(null, "", location.pathname);
}
handOver();
addEventListener("hashchange", handOver);
