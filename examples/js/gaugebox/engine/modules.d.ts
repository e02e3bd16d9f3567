// What only the build provides.

declare function buildFacts(): { hasEvents: boolean; placesJson: string };

declare module "the-plugin";
declare module "core-js/*";
declare module "gaugebox:*";

declare module "wasi:cli/stderr@0.2.12" {
  export function getStderr(): { blockingWriteAndFlush(contents: Uint8Array): void };
}

declare module "wasi:clocks/monotonic-clock@0.2.12" {
  export function subscribeDuration(nanoseconds: bigint): Disposable & { block(): void };
}
