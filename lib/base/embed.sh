#!/bin/sh
# Usage: embed.sh NAME FILE...
# Prints C that defines NAME as an array of struct embedded_file. The files become byte arrays,
# since C11 promises string literals only up to 4095 bytes.
set -eu
array=$1
shift
echo '#include "base/embedded.h"'
n=0
for file; do
    echo "static const unsigned char file_$((n += 1))[] = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
done
echo "const struct embedded_file ${array}[] = {"
n=0
for file; do
    name=${file##*/}
    echo "{\"${name%.*}\", (const char *)file_$((n += 1)), sizeof file_$n - 1},"
done
echo '{0}};'
