"""The local web page: `server` guards it, `routes` names its screens, and each of those has a module and templates."""
