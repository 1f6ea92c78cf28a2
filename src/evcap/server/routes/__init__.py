"""The routes, one group a file: parse, call the library, reply."""
