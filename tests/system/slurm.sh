#!/usr/bin/env bash
# Run a small study through the Slurm profile on a real one-node cluster, and compare it with a
# local run. The cluster lives in namespaces of its own: it has only loopback, and its daemons end
# with this script.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

if [[ ${1:-} != inside ]]; then
  ((EUID == 0)) || { echo "Slurm's daemons need root." >&2 && exit 1; }
  if ! hash slurmctld slurmd sbatch munged ip 2>/dev/null; then
    apt-get update -qq
    RUNLEVEL=1 DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      slurmctld slurmd slurm-client munge iproute2
  fi
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  unshare --net --pid --mount-proc --kill-child "$0" inside "$scratch"
  exit
fi

scratch=$2
cd "$scratch"
trap 'tail -n 5 "$scratch"/slurm*.log' ERR

# Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 does not count as an address.
ip link set lo up
ip address add 127.0.0.2/8 dev lo

mungekey --create --keyfile munge.key
munged --force --key-file "$scratch/munge.key" --socket "$scratch/munge.socket" \
  --pid-file "$scratch/munge.pid" --log-file "$scratch/munge.log" --seed-file "$scratch/munge.seed"

# The executor drops SLURM_CONF, so the settings go in their usual place, seen only from here.
mount -t tmpfs tmpfs /etc/slurm
cat >/etc/slurm/slurm.conf <<EOF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.2)
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
SlurmctldLogFile=$scratch/slurmctld.log
SlurmdLogFile=$scratch/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$scratch/completed.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.2 CPUs=4 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES
EOF
mkdir state spool
slurmctld
slurmd
timeout 30 bash -c 'until sinfo --noheader --format %t | grep -qx idle; do sleep 1; done'

cat >study.yaml <<EOF
logs: [{name: demo, path: "$here/../../resources/demo.xes.gz"}]
features: [None, Clust3]
folds: 2
training: {epochs: 1, hidden: 8, validations: 1}
device: cpu
EOF
casecast run --configfile study.yaml --config results=local
# This cluster keeps no accounts, so jobs are followed by squeue.
casecast run --configfile study.yaml --config results=cluster --profile workflow/profiles/slurm \
  --slurm-status-command squeue \
  --retries 0 --slurm-init-seconds-before-status-checks 5 --seconds-between-status-checks 5

python "$here/../workflow/outcome.py" local cluster
submitted=$(grep -c JobState=COMPLETED completed.txt)
steps=$(find cluster -path '*/jobs/*.tsv' | wc -l)
echo "$steps steps ran in $submitted Slurm jobs and gave the local run's results."
((0 < submitted && submitted * 4 < steps))
