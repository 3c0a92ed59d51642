// Renders the matrix from the data in the page. All text is inserted as text nodes.
const getElement = (id) => document.getElementById(id);
const { releases, contracts, findings } = JSON.parse(getElement("data").textContent);

const STATUSES = {
	holds: ["✓", "holds"],
	fixed: ["▲", "fixed"],
	regression: ["▼", "regression"],
	does_not_hold: ["✗", "does not hold"],
	not_yet_there: ["·", "not yet there"],
	removed: ["∅", "removed"],
	disputed: ["≠", "declined upstream"],
	not_run: ["?", "not run"],
};

function createElement(tag, properties, ...children) {
	const node = Object.assign(document.createElement(tag), properties);
	node.append(...children);
	return node;
}

/** A rule, with what is between backticks as code. */
function renderRule(text) {
	return text.split("`").map((part, index) => (index % 2 ? createElement("code", {}, part) : part));
}

function renderSources(contract) {
	return contract.sources.flatMap(({ text, url }) => [" ", url ? createElement("a", { href: url }, text) : text]);
}

function getSnapshotText(contract, column) {
	return contract.snapshots[contract.cells[column].snapshot]?.text;
}

function isRecorded(contract, column) {
	return contract.cells[column].snapshot !== null;
}

/** The last of `columns` before `column` whose cell is not missing. */
function findPreviousColumn(contract, columns, column) {
	return columns.findLast((other) => other < column && isRecorded(contract, other));
}

function listSelectedColumns() {
	const [low, high] = [getElement("from").selectedIndex, getElement("to").selectedIndex].sort((a, b) => a - b);
	const isSelected = (column) =>
		column === low || column === high || (!getElement("pair").checked && low < column && column < high);
	return [...releases.keys()].filter(isSelected);
}

function matchesFilters(contract, columns) {
	const words = getElement("search").value.toLowerCase().split(/\s+/);
	const text = [contract.id, contract.rule, ...contract.sources.map((source) => source.text)].join(" ").toLowerCase();
	const recorded = columns.filter((column) => isRecorded(contract, column));
	const hasChanged = new Set(recorded.map((column) => getSnapshotText(contract, column))).size > 1;
	return words.every((word) => text.includes(word)) && (hasChanged || !getElement("changed").checked);
}

function renderCell(contract, column, previous) {
	const { status } = contract.cells[column];
	const [mark, name] = STATUSES[status];
	const differs =
		previous !== undefined &&
		isRecorded(contract, column) &&
		getSnapshotText(contract, previous) !== getSnapshotText(contract, column);
	const label = `${releases[column].version}: ${name}${differs ? `, differs from ${releases[previous].version}` : ""}`;
	const className = `cell ${status}${differs ? " differs" : ""}`;
	const onclick = () => showDetails(contract, column, differs ? previous : column);
	return createElement("td", {}, createElement("button", { className, title: label, ariaLabel: label, onclick }, mark));
}

function renderRow(contract, columns) {
	const link = createElement("a", { href: `#${contract.id}` }, contract.id);
	const remark = contract.disputed ? createElement("small", {}, " Upstream has declined this rule.") : "";
	const heading = createElement("th", { scope: "row" }, ...renderRule(contract.rule), remark, link);
	const cells = columns.map((column) => renderCell(contract, column, findPreviousColumn(contract, columns, column)));
	return createElement("tr", { id: contract.id }, heading, ...cells);
}

function renderMatrix() {
	const columns = listSelectedColumns();
	const shown = contracts.filter((contract) => matchesFilters(contract, columns));
	const versions = columns.map((it) =>
		createElement("th", { scope: "col" }, createElement("span", {}, releases[it].version)),
	);
	const areas = [...Map.groupBy(shown, (contract) => contract.area)].map(([area, members]) => {
		const heading = createElement(
			"th",
			{ scope: "rowgroup", colSpan: columns.length + 1 },
			`${area} (${members.length})`,
		);
		return createElement(
			"tbody",
			{},
			createElement("tr", {}, heading),
			...members.map((contract) => renderRow(contract, columns)),
		);
	});
	const head = createElement(
		"thead",
		{},
		createElement("tr", {}, createElement("th", { scope: "col" }, "Contract"), ...versions),
	);
	getElement("matrix").replaceChildren(head, ...areas);
	getElement("count").value = `${shown.length} of ${contracts.length} contracts`;
}

function renderDiff(contract, { since, diff }) {
	const lines = diff.split("\n").slice(2);
	const marked = lines.map((line) => createElement({ "+": "ins", "-": "del" }[line[0]] ?? "span", {}, `${line}\n`));
	const column = releases.findIndex((release) => release.version === since);
	const before = releases[findPreviousColumn(contract, [...releases.keys()], column)].version;
	return [createElement("h3", {}, `What changed between ${before} and ${since}`), createElement("pre", {}, ...marked)];
}

/** Shows one cell, and each change since the column `previous`. */
function showDetails(contract, column, previous) {
	const { status, snapshot } = contract.cells[column];
	const { version, inexact } = releases[column];
	const parts = [
		createElement("h2", {}, `Pi ${version}: ${STATUSES[status][1]}`),
		createElement("p", {}, ...renderRule(contract.rule)),
		createElement("p", {}, "Contract: ", createElement("code", {}, contract.id), ` in ${contract.file}`),
		createElement("p", {}, "Source:", ...renderSources(contract)),
	];
	if (snapshot === null) {
		parts.push(createElement("p", {}, "The ledger has no current snapshot of this contract for this release."));
	} else {
		if (inexact.length > 0) parts.push(createElement("p", {}, `The install was inexact. ${inexact.join(" ")}`));
		parts.push(
			...contract.snapshots
				.slice(contract.cells[previous].snapshot + 1, snapshot + 1)
				.flatMap((it) => renderDiff(contract, it)),
		);
		parts.push(
			createElement("h3", {}, "What Pi did"),
			createElement("pre", { id: "events" }, getSnapshotText(contract, column)),
		);
	}
	getElement("evidence").replaceChildren(...parts);
	getElement("details").showModal();
}

function renderFinding({ id, reproduce }) {
	const contract = contracts.find((it) => it.id === id);
	return createElement(
		"li",
		{},
		...renderRule(contract.rule),
		...renderSources(contract),
		createElement("pre", {}, reproduce),
	);
}

const headline = `Findings: rules that Pi documents or once kept, and that ${releases.at(-1).version} breaks`;
getElement("findings").hidden = findings.length === 0;
getElement("findings").append(
	createElement("summary", {}, `${headline} (${findings.length})`),
	createElement("ul", {}, ...findings.map(renderFinding)),
);
const legend = Object.entries({ ...STATUSES, differs: ["", "differs from the column before"] });
for (const [status, [mark, name]] of legend) {
	getElement("legend").append(
		createElement("li", {}, createElement("span", { className: `cell ${status}` }, mark), name),
	);
}
for (const id of ["from", "to"]) {
	getElement(id).append(...releases.map((release) => new Option(release.version)));
}
getElement("to").selectedIndex = releases.length - 1;
getElement("controls").addEventListener("input", renderMatrix);
getElement("controls").addEventListener("submit", (event) => event.preventDefault());
renderMatrix();
// The browser may have tried to scroll to the URL's fragment before its row existed.
if (location.hash) location.replace(location.hash);
