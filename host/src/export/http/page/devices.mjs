// Chooses the interfaces, disks and file systems that count each byte once.

import { distinct, shareOf, valueOf } from "./records.mjs";

/** @import { MetricRecord } from "./replies.d.ts" */

/** The names that the kernel and udev give to network hardware. A dot marks a VLAN. */
const NETWORK_HARDWARE = /^(eth|en|em\d|p\d+p\d|wl|ww|ib|usb)[^.]*$/;
const IFF_NOARP = 0x80;
const IFF_MASTER = 0x400;
const IFF_SLAVE = 0x800;

/** These pass their I/O on to other disks, or keep it in memory. */
const VIRTUAL_DISK = /^(dm-|md|bcache|drbd|zd|zram)[\d_]/;
const NVME_PATH = /^(nvme\d+)c\d+(n\d+)$/;
/** The kernel puts a `p` before a partition's number if the disk's name ends in a digit. */
const PARTITION_SUFFIX = /(?<=\d)p\d+$|(?<=\D)\d+$/;

/** These are in memory, or are images that are always full. */
const NOT_STORAGE = ["tmpfs", "ramfs", "squashfs", "erofs", "iso9660"];

/**
 * The interfaces by which traffic leaves the machine. Bridges, tunnels, VLANs and containers' links
 * carry the same packets again. A bond stands for its members.
 * @param {MetricRecord[]} records
 */
export function outerInterfaces(records) {
  const received = "node_network_receive_bytes_total";
  const all = distinct(records, received, "device").filter(({ labels }) => labels.device !== "lo");
  const outer = all.filter((record) => {
    const flags = valueOf(record, "node_network_flags") ?? 0;
    const index = valueOf(record, "node_network_iface_id");
    const sendsThrough = valueOf(record, "node_network_iface_link") ?? index;
    if (flags & IFF_SLAVE || (index !== null && sendsThrough !== index)) return false;
    // A VRF is a master too, but without ARP. Its members are not marked, and count for themselves.
    if (flags & IFF_MASTER) return !(flags & IFF_NOARP);
    return NETWORK_HARDWARE.test(record.labels.device);
  });
  const used = outer.filter((record) => valueOf(record, received));
  if (used.length > 0) return used;
  // Within a container, or where interfaces were renamed, the most used one is the best guess.
  /** @param {MetricRecord} record */
  const total = (record) => valueOf(record, received) ?? 0;
  return all.toSorted((a, b) => total(b) - total(a)).slice(0, 1);
}

/**
 * The disks at the bottom of any RAID, volume manager or NVMe multipath, without their partitions.
 * @param {MetricRecord[]} records
 */
export function physicalDisks(records) {
  const all = distinct(records, "node_disk_read_bytes_total", "device");
  const names = new Set(all.map(({ labels }) => labels.device));
  const paths = [...names].filter((name) => NVME_PATH.test(name));
  const multipath = new Set(paths.map((name) => name.replace(NVME_PATH, "$1$2")));
  return all.filter(({ labels: { device } }) => {
    const disk = device.replace(PARTITION_SUFFIX, "");
    const isPartition = disk !== device && names.has(disk);
    return !isPartition && !VIRTUAL_DISK.test(device) && !multipath.has(device);
  });
}

/**
 * Each file system once, under its shortest mount point, with the fullest first. As in `df`, the
 * blocks that are kept for root count as neither used nor free.
 * @param {MetricRecord[]} records
 */
export function fileSystems(records) {
  const longestFirst = records
    .filter(isStorageMount)
    .toSorted((a, b) => b.labels.mountpoint.length - a.labels.mountpoint.length);
  const systems = distinct(longestFirst, "node_filesystem_size_bytes", "device").flatMap(
    (record) => {
      const [size, free, available] = ["size", "free", "avail"].map((part) =>
        valueOf(record, `node_filesystem_${part}_bytes`),
      );
      if (size === null || free === null || available === null) return [];
      const share = shareOf(size - free, size - free + available);
      return share === null ? [] : [{ mountPoint: record.labels.mountpoint, share }];
    },
  );
  return systems.sort((a, b) => b.share - a.share);
}

/**
 * The mount points that hang, or that gaugebox may not look at.
 * @param {MetricRecord[]} records
 */
export function unreadableMounts(records) {
  const name = "node_filesystem_device_error";
  const mounts = distinct(records.filter(isStorageMount), name, "mountpoint");
  return mounts
    .filter((mount) => valueOf(mount, name) && !isPrivateFuseMount(mount))
    .map(({ labels }) => labels.mountpoint);
}

/**
 * By default FUSE refuses everyone but the user who mounted it, so that is no sign of trouble.
 * @param {MetricRecord} record
 */
function isPrivateFuseMount({ labels }) {
  return /^fuse(\.|$)/.test(labels.fstype) && labels.device_error === "permission denied";
}

/** @param {MetricRecord} record */
function isStorageMount({ labels }) {
  return "mountpoint" in labels && !NOT_STORAGE.includes(labels.fstype);
}
