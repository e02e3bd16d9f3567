// Retakes docs/status-page.png: node tests/page/screenshot.mjs target/release/gaugebox
// It needs chromium and pngquant on the PATH.

import { execFileSync, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { launch, names, shows, withTab } from "./browser.mjs";
import { endContainer, keepMoving, startContainer, writeMachine } from "./made-up-machine.mjs";

const PICTURE = fileURLToPath(new URL("../../docs/status-page.png", import.meta.url));
const POINTS = 30;
const JOBS = [
  { name: "report", image: "shop/report:2.0", cores: 0, memory: 500, limit: 512, kills: 1 },
  { name: "backup", image: "restic:0.17", cores: 0, memory: 140, limit: 1024 },
];

const directory = mkdtempSync(join(tmpdir(), "gaugebox-"));
const machine = join(directory, "root");
writeMachine(machine, 0);
for (const job of JOBS) startContainer(machine, job);
const stopMoving = keepMoving(machine, 0);
writeFileSync(
  join(directory, "gaugebox.toml"),
  `root = "root"
  defaults.interval = "2s"
  sources.container-usage.config.docker-dir = "/var/lib/docker"`,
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
  await withTab(browser, root, { viewport: { width: 1200, height: 510 } }, async (page) => {
    const hasDrawn = (points) =>
      page.waitForFunction(
        (points) =>
          document.querySelector("path.line")?.getAttribute("d").split("L").length >= points,
        points,
        { timeout: 300_000 },
      );
    await page.goto(root);
    for (const [place, { name }] of JOBS.entries()) {
      await hasDrawn((POINTS * (place + 1)) / (JOBS.length + 1));
      endContainer(machine, name);
      await shows(names(page, "ended"), name);
    }
    await hasDrawn(POINTS);
    const input = await page.screenshot();
    writeFileSync(PICTURE, execFileSync("pngquant", ["--nofs", "--speed=1", "-"], { input }));
  });
} finally {
  stopMoving();
  await browser.close();
  daemon.kill();
  await exited;
  rmSync(directory, { recursive: true });
}
