#!/usr/bin/env bash
# Node cannot read an archive, so this runs the install from which the archive was packed.
[ "$ELECTRON_RUN_AS_NODE" = 1 ] || exit 9
export CONFORMANCE_PACKAGE='@PACKAGE@'
exec '@NODE@' "${@/#*app.asar*pi-coding-agent/$CONFORMANCE_PACKAGE}"
