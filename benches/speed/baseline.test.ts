// The benchmark's six scenarios as a TypeScript user writes them today: Pi's own RpcClient under node:test.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

const root = process.env.PI_UNDER_TEST;
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const { RpcClient } = await import(pathToFileURL(join(root, manifest.main)));

const say = (content) => ({ delta: { content }, finish: "stop" });

/** A provider that streams `replies` in order and holds one with no `finish`, and a profile that points at it. */
async function lab(t, replies) {
	const requests = [];
	const server = createServer(async (request, response) => {
		requests.push(await json(request));
		const { delta, finish } = replies.shift();
		const send = (choice) => response.write(`data: ${JSON.stringify({ id: "x", choices: [choice] })}\n\n`);
		response.writeHead(200, { "content-type": "text/event-stream" });
		send({ index: 0, delta });
		if (!finish) return;
		send({ index: 0, delta: {}, finish_reason: finish });
		response.end("data: [DONE]\n\n");
	}).listen(0, "127.0.0.1");
	await once(server, "listening");

	const dir = mkdtempSync(join(tmpdir(), "baseline-"));
	const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
	const provider = { baseUrl, api: "openai-completions", apiKey: "key", models: [{ id: "m" }] };
	writeFileSync(join(dir, "models.json"), JSON.stringify({ providers: { lab: provider } }));
	const clients = [];
	t.after(async () => {
		await Promise.all(clients.map((client) => client.stop()));
		server.close();
		rmSync(dir, { recursive: true });
	});
	const start = async (...args) => {
		const client = new RpcClient({
			cliPath: join(root, manifest.bin.pi),
			cwd: dir,
			env: { HOME: dir, PI_CODING_AGENT_DIR: dir, PI_TELEMETRY: "0" },
			provider: "lab",
			model: "m",
			args: ["--offline", "-ne", "-ns", "-np", "--no-themes", "-nc", "--no-approve", ...args],
		});
		clients.push(client);
		await client.start();
		return client;
	};
	return { start, requests };
}

test("ready", async (t) => {
	const pi = await (await lab(t, [])).start();
	assert.equal((await pi.getState()).isStreaming, false);
});

test("text turn", async (t) => {
	const pi = await (await lab(t, [say("hello")])).start();
	await pi.promptAndWait("go");
	assert.equal(await pi.getLastAssistantText(), "hello");
});

test("tool turn", async (t) => {
	const call = { index: 0, id: "c", function: { name: "bash", arguments: '{"command":"echo hi"}' } };
	const { start, requests } = await lab(t, [{ delta: { tool_calls: [call] }, finish: "tool_calls" }, say("done")]);
	await (await start()).promptAndWait("go");
	assert.equal(requests[1].messages.at(-1).content, "hi\n");
});

test("abort", async (t) => {
	const pi = await (await lab(t, [{ delta: { content: "half" } }])).start();
	const streaming = new Promise((resolve) => {
		pi.onEvent((event) => event.assistantMessageEvent?.type === "text_delta" && resolve());
	});
	await pi.prompt("go");
	await streaming;
	await pi.abort();
	assert.equal((await pi.getMessages()).at(-1).stopReason, "aborted");
});

test("reopen", async (t) => {
	const { start } = await lab(t, [say("uno")]);
	const first = await start();
	await first.promptAndWait("one");
	const { sessionId, sessionFile } = await first.getState();
	await first.stop();
	assert.equal((await (await start("--session", sessionFile)).getState()).sessionId, sessionId);
});

test("U+2028", async (t) => {
	const pi = await (await lab(t, [say("a\u2028b")])).start();
	await pi.promptAndWait("go");
	assert.equal(await pi.getLastAssistantText(), "a\u2028b");
});
