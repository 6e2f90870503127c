#!/bin/sh
# Usage, on Debian 12: sh unpack.sh FOLDER
# Unpacks Debian 13's Slurm (24.11) into FOLDER, and installs nothing. Then set SLURM_ROOT=FOLDER for the tests.
set -eu
mkdir -p "$1"
root=$(realpath "$1") apt=$(mktemp -d)
trap 'rm -r "$apt"' EXIT
cd "$apt"
mkdir -p lists/partial archives/partial parts
touch status
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | head -1)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
private="-qq -o Dir::Etc::SourceList=$apt/sources.list -o Dir::Etc::SourceParts=$apt/parts -o Dir::Cache=$apt
    -o Dir::State::Lists=$apt/lists -o Dir::State::Status=$apt/status -o APT::Sandbox::User=root"
apt-get $private update
apt-get $private install --download-only --no-install-recommends \
    slurmctld slurmd slurmdbd slurm-client slurm-wlm-mysql-plugin munge mariadb-server \
    base-files bash coreutils dash findutils grep hostname iproute2 libc-bin mawk mount sed util-linux
# With Debian 13's client library, slurmdbd dies at its first query.
apt-get -qq -o APT::Sandbox::User=root download libmariadb3

for folder in bin sbin lib lib64; do
    mkdir -p "$root/usr/$folder"
    ln -sfn "usr/$folder" "$root/$folder"
done
for package in archives/*.deb libmariadb3*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
done
for daemon in slurmctld slurmd slurmstepd; do ln -sf "$daemon-wlm" "$root/usr/sbin/$daemon"; done
ln -sf mawk "$root/usr/bin/awk"
touch "$root/etc/passwd" "$root/etc/group" "$root/etc/hosts" "$root/etc/nsswitch.conf"
