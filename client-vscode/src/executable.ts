/** Find the `audition` command, or install the wheel that the extension carries. */

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";

const PYTHONS = ["python3", "python3.14", "python3.13", "python3.12", "python3.11"];
const IS_NEW_ENOUGH = "import sys; sys.exit(sys.version_info < (3, 11))";

/** Find a program. Relative folders are passed over, or the open repository could supply a program of that name. */
export function which(name: string, searchPath = process.env.PATH ?? ""): string | undefined {
  const file = name.replace(/^~(?=\/)/, homedir());
  // An editor started from the desktop often lacks the folder where uv and pipx put commands.
  const folders = [...searchPath.split(path.delimiter), path.join(homedir(), ".local/bin")];
  const places = file.includes("/") ? [file] : folders.map((folder) => path.join(folder, file));
  return places.find((place) => path.isAbsolute(place) && isProgram(place));
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** An environment of the extension's own, which holds one exact wheel. */
export class OwnEnvironment {
  private readonly folder: string;

  constructor(
    private readonly storage: string,
    private readonly wheels: string,
  ) {
    this.folder = path.join(storage, "server");
  }

  /** The installed command. Undefined after a broken install, or once the extension has been updated. */
  get command(): string | undefined {
    const isCurrent = existsSync(this.receipt) && readFileSync(this.receipt, "utf8") === this.digest;
    return isCurrent ? which(path.join(this.folder, "bin/audition")) : undefined;
  }

  async install(say: (text: string) => void, signal: AbortSignal): Promise<void> {
    await rm(this.folder, { recursive: true, force: true });
    await mkdir(this.storage, { recursive: true });
    // Not from the workspace, whose files could stand in for `venv` or `pip`, or name another index.
    const run = (command: string, ...words: string[]) =>
      new Promise<void>((resolve, reject) => {
        const child = spawn(command, words, { cwd: this.storage, signal, stdio: ["ignore", "pipe", "pipe"] });
        for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => say(String(chunk).trimEnd()));
        child.on("error", reject);
        child.on("close", (code) => (code === 0 ? resolve() : reject(new Error(`${path.basename(command)} failed.`))));
      });
    const python = path.join(this.folder, "bin/python");
    const withLocalModel = `${this.wheel}[local]`;
    const uv = which("uv");
    if (uv) {
      await run(uv, "venv", "--no-project", "--python", ">=3.11", this.folder);
      await run(uv, "pip", "install", "--python", python, withLocalModel);
    } else {
      await run(await newEnoughPython(run), "-m", "venv", this.folder);
      await run(python, "-m", "pip", "install", withLocalModel);
    }
    await writeFile(this.receipt, this.digest);
  }

  private get receipt(): string {
    return path.join(this.folder, "wheel.sha256");
  }

  private get wheel(): string {
    const name = readdirSync(this.wheels).find((file) => file.endsWith(".whl"));
    if (!name) throw new Error("This build of the extension carries no wheel.");
    return path.join(this.wheels, name);
  }

  private get digest(): string {
    return createHash("sha256").update(readFileSync(this.wheel)).digest("hex");
  }
}

async function newEnoughPython(run: (command: string, ...words: string[]) => Promise<void>): Promise<string> {
  for (const python of PYTHONS.flatMap((name) => which(name) ?? [])) {
    const [outcome] = await Promise.allSettled([run(python, "-c", IS_NEW_ENOUGH)]);
    if (outcome.status === "fulfilled") return python;
  }
  throw new Error("It needs Python 3.11 or newer, or uv, on PATH.");
}
