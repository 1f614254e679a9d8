"""What the tests share: finding interpreters, running programs and reading profiles."""
