#!/usr/bin/env bash
# slurm.sh FOLDER COMMAND...: runs COMMAND beside a real Slurm, which keeps its state in FOLDER.
# Its two nodes are this machine; one of them, in a partition of its own, claims a GPU.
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
mkdir -p "$state"/{etc,controller,plain,fast}
mount --bind "$state/etc" /etc/slurm # the executor plug-in drops SLURM_CONF
mount -t tmpfs tmpfs /run
mkdir -p /run/munge /run/mysqld

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/%n.log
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
GresTypes=gpu
NodeName=plain NodeHostname=localhost Port=6821 CPUs=$(nproc) RealMemory=64000
NodeName=fast NodeHostname=localhost Port=6822 CPUs=$(nproc) RealMemory=64000 Gres=gpu:1
PartitionName=main Nodes=plain Default=YES MaxTime=10
PartitionName=accelerated Nodes=fast
CONF
echo "NodeName=fast Name=gpu File=/dev/zero" >/etc/slurm/gres.conf # Slurm only counts it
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
nodes_are_idle() { [ "$(sinfo -h -o %t | sort -u)" = idle ]; }

mungekey --create --keyfile="$state/munge.key"
munged --force --key-file="$state/munge.key" --log-file="$state/munge.log" --seed-file="$state/munge.seed" 2>/dev/null
mariadb-install-db --user=root --datadir="$state/database" >"$state/database.log" 2>&1
mariadbd --user=root --datadir="$state/database" >>"$state/database.log" 2>&1 &
await mariadb-admin ping
slurmdbd
await sacctmgr -n list cluster
slurmctld
slurmd -N plain
slurmd -N fast
await nodes_are_idle

"$@"
sacct --allocations --parsable2 --format=State,ReqMem,TimelimitRaw,Partition,NNodes,SubmitLine%2000 >"$state/jobs.txt"
