#!/usr/bin/env bash
# Installs what building Oriel needs on Debian or Ubuntu, and any packages named as arguments.
set -euo pipefail

# nasm gives the JPEG and H.264 encoders their SIMD code.
packages=(g++ nasm "$@")

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. Oriel needs the like of: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
    missing+=("$package")
done
if [ "${#missing[@]}" -eq 0 ]; then
  exit 0
fi

apt_get=(env DEBIAN_FRONTEND=noninteractive apt-get)
if [ "$(id -u)" -ne 0 ]; then
  apt_get=(sudo "${apt_get[@]}")
fi
echo "Installing what is missing, with ${apt_get[0]/env/apt-get}: ${missing[*]}"
"${apt_get[@]}" update
"${apt_get[@]}" install --yes --no-install-recommends "${missing[@]}"
