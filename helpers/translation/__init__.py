"""The English lessons, put through gettext catalogues. docs/translating.md has the whole story."""
