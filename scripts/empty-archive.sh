#!/bin/sh
# Stands in for `ar` and Windows' `lib` in cross-check.sh, leaving an empty file where the archive would be.
for word in "$@"; do
    case $word in *.a) : >"${word#-out:}" ;; esac
done
