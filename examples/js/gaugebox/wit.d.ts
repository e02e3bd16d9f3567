// The types of wit/, as componentize-qjs gives them to JavaScript.

export type IoError =
  | { tag: "not-found" | "too-large" | "timed-out" }
  | { tag: "denied" | "unreachable" | "other"; val: string };
export type Result<T> = { tag: "ok"; val: T } | { tag: "err"; val: IoError };
export type Named<T> = { name: string; value: T };

export type Call = {
  source: string;
  /** False for an extra call, made for a reader or before a stop. */
  scheduled: boolean;
  timeoutMs: number;
};
export type Event = { kind: string; labels: Named<string>[]; fields: Named<number>[] };
export type Metric = Named<{ tag: string; val: unknown }>;
export type MetricRecord = { labels: Named<string>[]; metrics: Metric[]; finished: boolean };

export type DirEntry = { name: string; isDir: boolean; inode: bigint };
export type FileInfo = { isDir: boolean; sizeBytes: number; modified: number; links: number };
export type DiskUsage = {
  sizeBytes: number;
  freeBytes: number;
  availableBytes: number;
  inodes: number;
  freeInodes: number;
};
export type Message = { headers: Named<string>[]; body: Uint8Array };
export type HttpRequest = Message & { method: string; url: string; timeoutMs: number };
export type HttpResponse = Message & { status: number };

export type FilePart = { bytes: Uint8Array; sizeBytes: number; device: bigint; inode: bigint };
export type Position = { offset: bigint; mark: string };
export type Lines = {
  bytes: Uint8Array;
  next: Position;
  hasMore: boolean;
  sizeBytes: number;
  unreadBytes: number;
};
export type JoinedFiles = { bytes: Uint8Array; lengths: Result<number>[] };

export type Watch = {
  root: string;
  parents: string[];
  directories: { path: string; moreFiles: string[] }[];
  signals: string[];
  files: string[];
  callsEarly: boolean;
};
export type RemovedDirectory = {
  path: string;
  /** 0 if it was gone before the host could look. */
  inode: bigint;
  /** In seconds since 1970, or null if the host did not see it appear. */
  appearedAt: number | null;
  /** In seconds since 1970. */
  removedAt: number;
  readings: LastReading[];
};
export type LastReading = {
  /** As the watch gave it, with any `{}`. */
  file: string;
  bytes: Uint8Array;
  /** In seconds since 1970. */
  readAt: number;
};

export type Certificate = {
  subject: string;
  issuer: string;
  names: string[];
  /** In seconds since 1970. */
  notBefore: number;
  /** In seconds since 1970. */
  notAfter: number;
};
export type Peer = {
  /** The server's own is first. */
  certificates: Certificate[];
  /** Why a stream to it would be refused, or null if it is trusted. */
  distrust: string | null;
};

export type Answer =
  { tag: "response"; val: HttpResponse } | { tag: "connected" } | { tag: "peer"; val: Peer };
export type FinishedTask = { id: number; seconds: number; outcome: Result<Answer> };

export type ClockStatus = {
  isSynchronized: boolean;
  status: number;
  offsetSeconds: number;
  frequencyRatio: number;
  maxErrorSeconds: number;
  estimatedErrorSeconds: number;
  loopTimeConstant: number;
  tickSeconds: number;
  taiOffsetSeconds: number;
  ppsFrequencyHertz: number;
  ppsJitterSeconds: number;
  ppsShiftSeconds: number;
  ppsStabilityHertz: number;
  ppsJitters: number;
  ppsCalibrations: number;
  ppsErrors: number;
  ppsInstabilities: number;
};

/** The functions of every imported interface. One that fails throws an Error with a `payload`. */
export interface Imports {
  readFiles(paths: string[]): Result<Uint8Array>[];
  statFiles(paths: string[]): Result<FileInfo>[];
  listDir(path: string): DirEntry[];
  getDiskUsage(mountPoint: string): DiskUsage;
  pageSize(): number;
  sendRequest(request: HttpRequest): HttpResponse;
  loadState(): Uint8Array | null;
  saveState(state: Uint8Array): void;

  readPart(path: string, offset: bigint, mostBytes: number): FilePart;
  readLines(path: string, start: Position): Lines;
  readLinks(paths: string[]): Result<string>[];
  getDiskUsages(mountPoints: string[]): Result<DiskUsage>[];
  watchDirectories(watch: Watch): RemovedDirectory[];
  directoriesChanged(paths: string[]): boolean;
  readInDirectories(directories: string[], files: string[]): JoinedFiles;

  connect(address: string, timeoutMs: number): number;
  read(id: number, mostBytes: number, timeoutMs: number): Uint8Array;
  write(id: number, bytes: Uint8Array, timeoutMs: number): void;
  finishWriting(id: number): void;
  close(id: number): void;

  getPeer(address: string, timeoutMs: number): Peer;
  getClockStatus(): ClockStatus;
  keepNextTick(): void;

  startRequest(request: HttpRequest): number;
  startConnect(address: string, timeoutMs: number): number;
  startGetPeer(address: string, timeoutMs: number): number;
  waitForTask(ids: number[]): FinishedTask | null;
}
