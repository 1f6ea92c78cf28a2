"""The web page and the HTTP API. Everything in here needs the `serve` extra."""
