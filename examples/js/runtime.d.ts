// Types, for editors and tsc, of the host's interface and of the globals beyond the language.

declare module "gaugebox:metrics/host@1.0.0" {
  export type IoError =
    | { tag: "not-found" | "too-large" | "timed-out" }
    | { tag: "denied" | "unreachable" | "other"; val: string };
  export type Result<T> = { tag: "ok"; val: T } | { tag: "err"; val: IoError };
  export type DirEntry = { name: string; isDir: boolean; inode: bigint };
  export type FileInfo = { isDir: boolean; sizeBytes: number; modified: number; links: number };
  export type DiskUsage = {
    sizeBytes: number;
    freeBytes: number;
    availableBytes: number;
    inodes: number;
    freeInodes: number;
  };
  export type Message = { headers: { name: string; value: string }[]; body: Uint8Array };
  export type HttpRequest = Message & { method: string; url: string; timeoutMs: number };
  export type HttpResponse = Message & { status: number };

  export function readFiles(paths: string[]): Result<Uint8Array>[];
  export function statFiles(paths: string[]): Result<FileInfo>[];
  export function listDir(path: string): DirEntry[];
  export function getDiskUsage(mountPoint: string): DiskUsage;
  export function pageSize(): number;
  export function sendRequest(request: HttpRequest): HttpResponse;
  export function loadState(): Uint8Array | null;
  export function saveState(state: Uint8Array): void;
}

declare module "wasi:cli/stderr@0.2.12" {
  export function getStderr(): { blockingWriteAndFlush(contents: Uint8Array): void };
}

declare var console: Record<
  "log" | "info" | "warn" | "error" | "debug",
  (...values: unknown[]) => void
>;
declare var TextEncoder: new () => { encode(text?: string): Uint8Array };
declare var TextDecoder: new (label?: string) => { decode(bytes?: Uint8Array): string };
declare function atob(base64: string): string;
