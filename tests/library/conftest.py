from library.fakes import fake_captioner  # noqa: F401
