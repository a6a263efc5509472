"""The toolchain, and where the library's files are."""
