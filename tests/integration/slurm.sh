#!/usr/bin/env bash
# slurm.sh FOLDER COMMAND...: runs COMMAND beside a real one-node Slurm, which keeps its state in FOLDER.
# It needs root and the packages of .ci/system.sh. All of it lives in namespaces of its own, on loopback,
# and ends with COMMAND.
set -euo pipefail
if [ $$ != 1 ]; then
  exec unshare --net --uts --mount --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi
state=$1
shift

ip link set lo up
ip address add 127.0.0.2/8 dev lo # without a second address, Slurm cannot resolve its own name
hostname localhost
mkdir -p "$state"/{etc,controller,node}
mount --bind "$state/etc" /etc/slurm # the executor plug-in drops SLURM_CONF
mount -t tmpfs tmpfs /run
mkdir -p /run/munge /run/mysqld

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=localhost
ReturnToService=2
AuthInfo=cred_expire=5
NodeName=localhost CPUs=$(nproc) RealMemory=64000
PartitionName=main Nodes=ALL Default=YES
CONF
cat >/etc/slurm/slurmdbd.conf <<CONF
DbdHost=localhost
SlurmUser=root
LogFile=$state/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
CONF
chmod 600 /etc/slurm/slurmdbd.conf

await() {
  for _ in $(seq 120); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.5
  done
  echo "Slurm did not start: $* keeps failing." >&2
  tail "$state"/*.log >&2
  exit 1
}
node_is_idle() { [ "$(sinfo -h -o %t)" = idle ]; }

mungekey --create --keyfile="$state/munge.key"
munged --force --key-file="$state/munge.key" --log-file="$state/munge.log" --seed-file="$state/munge.seed" 2>/dev/null
mariadb-install-db --user=root --datadir="$state/database" >"$state/database.log" 2>&1
mariadbd --user=root --datadir="$state/database" >>"$state/database.log" 2>&1 &
await mariadb-admin ping
slurmdbd
await sacctmgr -n list cluster
slurmctld
slurmd
await node_is_idle

"$@"
sacct --allocations --parsable2 --format=State,ReqMem,Timelimit >"$state/jobs.txt"
