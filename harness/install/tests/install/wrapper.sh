#!/bin/sh
# A `pi` that is a shell wrapper. It prints a version only if it does not inherit the environment of the tests.
test -z "$CARGO_MANIFEST_DIR" && exec node -p '"1.2.3"'
