// Retakes docs/status-page.png: node tests/page/screenshot.mjs target/release/gaugebox
// It needs chromium and pngquant on the PATH.

import { execFileSync, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { expand, launch, shows, withTab } from "./browser.mjs";

const PICTURE = fileURLToPath(new URL("../../docs/status-page.png", import.meta.url));
const QUERY = "node_cpu_seconds";
const POINTS = 30;

const directory = mkdtempSync(join(tmpdir(), "gaugebox-"));
mkdirSync(join(directory, "jobs"));
writeFileSync(join(directory, "jobs/cron.prom"), 'job_ok{job="rotate"} 1\njob_ok{job="sync"} 1\n');
writeFileSync(
  join(directory, "gaugebox.toml"),
  `[sources]
  textfile.config.directory = "${directory}/jobs"
  backups.plugin = "textfile"
  backups.labels.team = "storage"
  backups.config.directory = "/var/lib/backups"
  backups.allow.read = []
  jobs = { plugin = "textfile", config.directory = "${directory}/jobs", max-series = 2 }
  cluster-rate.enabled = false
  cluster-utilization.enabled = false
  fs-perf.enabled = false
  localization.enabled = false`,
);

async function addressOf(daemon) {
  for await (const line of createInterface(daemon.stderr)) {
    const address = /127\.0\.0\.1:[1-9]\d*/.exec(line)?.[0];
    if (address) return address;
    process.stderr.write(`${line}\n`);
  }
  throw new Error("gaugebox exited");
}

const browser = await launch(execSync("command -v chromium").toString().trim());
const flags = ["--listen=127.0.0.1:0", "--data-dir=data"];
const daemon = spawn(resolve(process.argv[2]), ["run", ...flags], { cwd: directory });
const exited = once(daemon, "exit");
try {
  const root = `http://${await addressOf(daemon)}/`;
  daemon.stderr.resume();
  await withTab(browser, root, { viewport: { width: 1280, height: 806 } }, async (page) => {
    await page.goto(`${root}#q=${QUERY}`);
    await shows(page.locator("#summary dd"), /^(?!.*starting).* disabled$/);
    await expand(page, "backups");
    await page.getByRole("heading", { name: "gaugebox" }).click();
    await page.waitForFunction(
      (points) => document.querySelector(".line")?.getAttribute("d").split("L").length >= points,
      POINTS,
      { timeout: 300_000 },
    );
    const input = await page.screenshot();
    writeFileSync(PICTURE, execFileSync("pngquant", ["--nofs", "--speed=1", "-"], { input }));
  });
} finally {
  await browser.close();
  daemon.kill();
  await exited;
  rmSync(directory, { recursive: true });
}
