"""The English lessons, put through gettext catalogues. docs/authors/translating.md says more."""
