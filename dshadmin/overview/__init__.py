"""Where the space and the tokens went: the home page and `GET /stats`."""
