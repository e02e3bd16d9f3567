// The kernel files of a machine that runs containers, for a daemon's `--root`.
// As a program it writes them: node made-up-machine.mjs ROOT WORKERS

import { createHash } from "node:crypto";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const MIB = 2 ** 20;
const CORES = 8;
const STEP_MS = 100;
const WORKER_STEPS = 10;

/** Memory is in MiB. `postgres` is the busiest by far, and `search` is the nearest to its limit. */
const NAMED = [
  { name: "postgres", image: "postgres:17", cores: 1.9, memory: 5200, limit: 8192 },
  { name: "api", image: "shop/api:4.2", cores: 0.62, memory: 610, limit: 1024 },
  { name: "search", image: "opensearch:2", cores: 0.35, memory: 3890, limit: 4096, kills: 2 },
  { name: "nginx", image: "nginx:1.27", cores: 0.12, memory: 48, limit: 256 },
  { name: "redis", image: "redis:7", cores: 0.07, memory: 930 },
  { name: "mailer", image: "shop/mailer:1.9", cores: 0.004, memory: 85, limit: 512 },
];

function workers(count) {
  return Array.from({ length: count }, (_, number) => ({
    name: `worker-${number}`,
    image: "shop/worker:4.2",
    cores: ((number * 37) % 100) / 50_000,
    memory: 8 + (number % 17),
    limit: 128,
  }));
}

function idOf(name) {
  return createHash("sha256").update(name).digest("hex");
}

function groupOf(name) {
  return `sys/fs/cgroup/system.slice/docker-${idOf(name)}.scope`;
}

function writeFiles(directory, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), `${text}\n`);
  }
}

/** A clock that runs at a pace which swings by a quarter, so that rates draw a line with a shape. */
function unevenSeconds(phase = 0) {
  const seconds = (Date.now() - Date.UTC(2026, 0)) / 1000;
  return seconds + 1.5 * Math.sin(seconds / 9 + phase) + 0.2 * Math.sin(seconds / 2.5 + 2 * phase);
}

function cpuStat(cores) {
  return `usage_usec ${Math.floor(cores * unevenSeconds() * 1e6)}`;
}

function groupFiles({ cores, memory, limit, kills = 0 }) {
  return {
    "cgroup.procs": "",
    "cpu.stat": cpuStat(cores),
    "memory.current": memory * MIB,
    "memory.stat": `anon ${memory * MIB}\ninactive_file 0`,
    "memory.peak": Math.min(memory * 1.25, limit ?? Infinity) * MIB,
    "memory.max": limit ? limit * MIB : "max",
    "memory.events": `oom_kill ${kills}`,
  };
}

/** The files whose counters move. All that `sda` and `eth0` carry shows on a virtual device too. */
function counterFiles() {
  const steady = (Date.now() - Date.UTC(2026, 0)) / 1000;
  const [user, system, iowait] = [32, 8, 2].map((share) => Math.floor(share * unevenSeconds()));
  const idle = Math.floor(100 * steady) - user - system - iowait;
  const ticks = (times) =>
    [user, 0, system, idle, iowait, 0, 0, 0, 0, 0].map((tick) => tick * times).join(" ");
  const cpus = Array.from({ length: CORES }, (_, cpu) => `cpu${cpu} ${ticks(1)}`);
  const [read, written] = [9000, 41_000].map((rate) => Math.floor(rate * unevenSeconds(2)));
  const disk = (device) => `${device} 1 0 ${read} 1 1 0 ${written} 1 0 1 1`;
  const [received, sent] = [12e6, 31e6].map((rate) => Math.floor(rate * unevenSeconds(4)));
  const link = (name) => `${name}: ${received} 1 0 0 0 0 0 0 ${sent} 1 0 0 0 0 0 0`;
  return {
    "proc/stat": [`cpu  ${ticks(CORES)}`, ...cpus, "btime 1767225600"].join("\n"),
    "proc/diskstats": ["8 0 sda", "253 0 dm-0"].map(disk).join("\n"),
    "proc/1/net/dev": ["Inter-|", " face |", ...["lo", "eth0", "docker0"].map(link)].join("\n"),
    "sys/fs/cgroup/cpu.stat": cpuStat(3.2),
  };
}

export function startContainer(root, container) {
  const { name, image } = container;
  const config = JSON.stringify({ Name: `/${name}`, Config: { Image: image } });
  writeFiles(root, { [`var/lib/docker/containers/${idOf(name)}/config.v2.json`]: config });
  // The daemon must not see half of a group.
  writeFiles(join(root, idOf(name)), groupFiles(container));
  renameSync(join(root, idOf(name)), join(root, groupOf(name)));
}

export function endContainer(root, name) {
  renameSync(join(root, groupOf(name)), join(root, idOf(name)));
  rmSync(join(root, idOf(name)), { recursive: true });
}

/** Besides the containers there are the root group, a slice and a service, which are none. */
export function writeMachine(root, workerCount) {
  const memory = { MemTotal: 32, MemFree: 4, MemAvailable: 12, SwapTotal: 4, SwapFree: 4 };
  const meminfo = Object.entries(memory).map(([name, gib]) => `${name}: ${gib * MIB} kB`);
  writeFiles(root, {
    ...counterFiles(),
    "proc/meminfo": meminfo.join("\n"),
    "proc/loadavg": "3.41 3.12 2.87 4/612 9000",
    "proc/1/mountinfo": "20 1 253:0 / / rw - ext4 /dev/mapper/root rw",
    "sys/fs/cgroup/cgroup.controllers": "cpu memory",
    "sys/fs/cgroup/memory.stat": `anon ${20_000 * MIB}\nfile 0\ninactive_file 0`,
  });
  const slice = join(root, "sys/fs/cgroup/system.slice");
  writeFiles(slice, groupFiles({ cores: 3, memory: 19_000 }));
  writeFiles(join(slice, "cron.service"), groupFiles({ cores: 0, memory: 3 }));
  for (const container of [...NAMED, ...workers(workerCount)]) startContainer(root, container);
}

/** Moves the counters until the function that it gives is called. */
export function keepMoving(root, workerCount) {
  const all = workers(workerCount);
  let step = 0;
  const timer = setInterval(() => {
    step = (step + 1) % WORKER_STEPS;
    const due = [...NAMED, ...all.filter((_, number) => number % WORKER_STEPS === step)];
    const groups = due.map(({ name, cores }) => [`${groupOf(name)}/cpu.stat`, cpuStat(cores)]);
    for (const [name, text] of [...Object.entries(counterFiles()), ...groups]) {
      // In place, as the daemon keeps the files open. The text never gets shorter.
      writeFileSync(join(root, name), `${text}\n`, { flag: "r+" });
    }
  }, STEP_MS);
  return () => clearInterval(timer);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeMachine(process.argv[2], Number(process.argv[3]));
}
