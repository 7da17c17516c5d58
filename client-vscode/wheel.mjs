// Put what the extension carries from the repository beside it: the server's wheel, and the licence.
import { spawnSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";

rmSync("wheel", { recursive: true, force: true });
copyFileSync("../LICENSE", "LICENSE");

const run = (command, ...words) => spawnSync(command, words, { stdio: "inherit" });
const withUv = run("uv", "build", "--quiet", "--wheel", "--out-dir", "wheel", "..");
const built = withUv.error
  ? run("python3", "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", "wheel", "..")
  : withUv;
if (built.status !== 0) {
  console.error("The server's wheel could not be built. That needs uv, or Python 3.11 or newer with pip.");
  process.exit(1);
}
