"""The local web page: `server` guards it, `routes` fills the templates, `rendering` and `charts` draw their parts."""
