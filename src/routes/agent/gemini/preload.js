// Loaded into Gemini CLI before its own code.
import util from "node:util";

// Sets the variables of the user's .env file, but for those that are set already. The file must not make the
// seat's folder trusted, since Gemini would then run that folder's hooks.
for (const [name, value] of Object.entries(util.parseEnv?.(process.env.RELAY_DOTENV ?? "") ?? {})) {
  if (name !== "GEMINI_CLI_TRUST_WORKSPACE") {
    process.env[name] ??= value;
  }
}
delete process.env.RELAY_DOTENV;

// Adds to its output how each model response ended, and which tools it called.
const parse = JSON.parse;

JSON.parse = (...source) => {
  const value = parse(...source);
  // With a Google account, each chunk comes in a wrapper.
  const candidate = (value?.response ?? value)?.candidates?.[0];
  const parts = candidate?.content?.parts;
  const tools = Array.isArray(parts) ? parts.flatMap((part) => part?.functionCall?.name ?? []) : [];
  const reason = candidate?.finishReason;
  if (reason || tools.length > 0) {
    // Only now is this known to be the CLI and not its launcher. Its commands must not load this too.
    process.env.NODE_OPTIONS = process.env.NODE_OPTIONS?.replace(` --import=${import.meta.url}`, "") ?? "";
    // The CLI diverts `process.stdout.write` to its log.
    const { write } = Object.getPrototypeOf(process.stdout);
    write.call(process.stdout, `${JSON.stringify({ method: "relay/response", params: { reason, tools } })}\n`);
  }
  return value;
};
