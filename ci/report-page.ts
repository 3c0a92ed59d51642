// The browser tests of the report in the directory SITE. `ci/report-page` runs them.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium, type Locator } from "playwright-core";

interface Contract {
	id: string;
	rule: string;
	cells: { status: string; snapshot: number | null }[];
	snapshots: { text: string }[];
}
interface Report {
	releases: { version: string }[];
	contracts: Contract[];
	findings: { reproduce: string }[];
}

const FIXED = "extensions::tool_errors::a_tool_returns_is_error::event";
const site = process.env.SITE as string;
const report: Report = JSON.parse(readFileSync(join(site, "report.json"), "utf8"));

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true });
page.setDefaultTimeout(120_000);
const problems: string[] = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("console", (message) => problems.push(message.text()));
page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));
afterEach(() => assert.deepEqual(problems.splice(0), []));
after(() => browser.close());

async function openPage(file = "index.html", hash = ""): Promise<void> {
	await page.goto("about:blank");
	await page.goto(`${pathToFileURL(join(site, file))}${hash}`);
}

function locateRow(id: string): Locator {
	return page.locator(`tr[id="${id}"]`);
}

async function assertVisibleRows(isExpected: (contract: Contract) => boolean): Promise<void> {
	const shown = await page.locator("tr[id]").evaluateAll((rows) => rows.map((row) => row.id));
	const expected = report.contracts.filter(isExpected).map((contract) => contract.id);
	assert.notDeepEqual(expected, []);
	assert.deepEqual(shown, expected);
}

function getSnapshotText(contract: Contract, version: string): string | undefined {
	const { snapshot } = contract.cells[report.releases.findIndex((release) => release.version === version)];
	return snapshot === null ? undefined : contract.snapshots[snapshot].text;
}

test("the search and the filter narrow the rows", async () => {
	await openPage();
	await assertVisibleRows(() => true);
	await page.check("#changed");
	await assertVisibleRows((contract) => contract.snapshots.length > 1);
	await page.fill("#search", `isError ${FIXED.toUpperCase()}`);
	await assertVisibleRows((contract) => contract.id === FIXED);
});

test("each finding is listed with its command", async () => {
	await openPage();
	await page.click("#findings summary");
	const commands = report.findings.map((finding) => finding.reproduce);
	assert.notDeepEqual(commands, []);
	assert.deepEqual(await page.locator("#findings pre").allInnerTexts(), commands);
});

test("two releases can be compared, in either order", async () => {
	await openPage();
	await page.check("#pair");
	await page.check("#changed");
	await page.selectOption("#from", "1.3.0");
	await page.selectOption("#to", "0.84.2");
	assert.deepEqual(await page.locator("thead span").allTextContents(), ["0.84.2", "1.3.0"]);
	await assertVisibleRows((contract) => getSnapshotText(contract, "0.84.2") !== getSnapshotText(contract, "1.3.0"));
});

test("a link leads to its contract, whose cell opens by keyboard to its events", async () => {
	const last = report.contracts.at(-1) as Contract;
	await openPage("index.html", `#${last.id}`);
	await page.waitForFunction(
		() => (document.querySelector("tr:target")?.getBoundingClientRect().top ?? 1e9) < innerHeight,
	);
	assert.equal(await locateRow(last.id).locator("a").getAttribute("href"), `#${last.id}`);

	await locateRow(FIXED).getByLabel("0.99.1: fixed").press("Enter");
	assert.match(await page.innerText("#events"), /^holds\n.*tool_execution_end probe isError=true/s);
	assert.match(await page.innerText("dialog"), /between 0\.87\.1 and 0\.99\.1.*^-does not hold$/ms);
	await page.keyboard.press("Escape");
	assert.equal(await page.isVisible("dialog"), false);
});

test("each status has its own mark and name, and markup stays text", async () => {
	const statuses = ["not_run", "not_yet_there", "regression", "fixed", "holds", "does_not_hold", "removed", "disputed"];
	const markup = "<img src=missing.png>";
	const contract = {
		...report.contracts[0],
		rule: `${markup} \`${markup}\``,
		cells: statuses.map((status, column) => ({ status, snapshot: column === 0 ? null : 0 })),
		snapshots: [{ text: markup }],
	};
	const findings = [{ id: contract.id, reproduce: markup }];
	const data = JSON.stringify({ releases: report.releases.slice(0, statuses.length), contracts: [contract], findings });
	const html = readFileSync(join(site, "index.html"), "utf8");
	writeFileSync(
		join(site, "edited.html"),
		html.replace(/(?<=type="application\/json">)[^<]*/, () => data),
	);
	await openPage("edited.html");

	const cells = locateRow(contract.id).locator("button");
	assert.equal(new Set(await cells.allTextContents()).size, statuses.length);
	const names = await cells.evaluateAll((all) => all.map((cell) => cell.ariaLabel?.split(/: |, /)[1]));
	assert.deepEqual(names.slice(0, 4), ["not run", "not yet there", "regression", "fixed"]);
	assert.equal(await locateRow(contract.id).locator(".differs").count(), 0);
	await cells.first().click();
	assert.match(await page.innerText("dialog"), /no current snapshot/);
	await page.getByText("Close").click();
	await cells.last().click();
	assert.equal(await page.innerText("#events"), markup);
	assert.equal(await page.locator("img").count(), 0);
});

test("writes the screenshot", { skip: !process.env.PICTURE }, async () => {
	await openPage();
	await page.check("#changed");
	await page.screenshot({ path: process.env.PICTURE });
});
