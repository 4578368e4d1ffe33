// A complete RSAS 0.1 consumer for Node.js 26, with no packages. V1 to V26 are the rules of spec/RSAS-0.1.md.
//
//   [MAX_AGE=seconds] node consumer.mjs PIN_FILE SITE [STATE_FILE]
//
// Prints the records of SITE (a directory or URL), oldest first; with STATE_FILE, only those not printed before.
// Exits 0 verified, 1 invalid, 3 stale, 4 temporary failure, 5 history rewritten. A run that prints records and moves
// STATE_FILE past them only warns of a stale head. They count as delivered once written, so send them to a file.
// It polls once: waiting a cadence between runs, ETags and Retry-After are left to the caller.
import { isUtf8 } from 'node:buffer';
import { createHash, createPublicKey, verify } from 'node:crypto';
import fs from 'node:fs';

const INVALID = 1, STALE = 3, TEMPORARY = 4, REWRITTEN = 5;
const ZERO = Buffer.alloc(32).toString('base64url');
const pageName = n => `${String(n).padStart(5, '0')}.json`;

function need(ok, why, status = INVALID) {
  if (!ok) throw Object.assign(new Error(why), { status });
}

// RFC 8785.
function canonical(v) {
  if (Array.isArray(v)) return `[${v.map(canonical)}]`;
  if (!isObject(v)) return JSON.stringify(v);
  return `{${Object.keys(v).sort().map(name => `${JSON.stringify(name)}:${canonical(v[name])}`)}}`;
}

// The forms of values (V3, V4, V8, V10), and the members that each type of document has.
const isObject = v => typeof v === 'object' && v !== null && !Array.isArray(v);
const string = v => typeof v === 'string';
const boolean = v => typeof v === 'boolean';
const name = v => string(v) && v !== '';
const optional = form => v => v === undefined || form(v);
const text = max => v => string(v) && [...v].length <= max;
const integer = (min, max = Infinity) => v => Number.isSafeInteger(v) && v >= min && v <= max;
const matches = pattern => v => string(v) && pattern.test(v);
const kid = matches(/^[\w.-]{1,64}$/);
const time = v => matches(/^\d{4}-.*Z$/)(v) && new Date(v).toJSON() === v.replace('Z', '.000Z');
const bytes = v => Buffer.from(v, 'base64url');
const binary = length => v => string(v) && bytes(v).length === length && bytes(v).toString('base64url') === v;

const P = 2n ** 255n - 19n, ORDER_8 = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n;
function key(v) {
  if (!matches(/^ed25519:/)(v) || !binary(32)(v.slice(8))) return false;
  const y = BigInt(`0x${bytes(v.slice(8)).reverse().toString('hex')}`) % 2n ** 255n;
  return y < P && ![0n, 1n, P - 1n, ORDER_8, P - ORDER_8].includes(y);
}

const RUN = { records: Array.isArray, prev_chain: binary(32), chain: binary(32), prev_observed_at: optional(time) };
const MEMBERS = {
  record: {
    id: name, rev: integer(1), source: name, observed_at: time, published_at: optional(time),
    feed_url: optional(string), guid: optional(string), link: optional(matches(/^(https?:\/\/|$)/i)),
    title: optional(text(500)), summary: optional(text(300)), withdrawn: optional(boolean),
  },
  page: { ...RUN, page: integer(0), first: integer(0), frozen: boolean, prev_archive: v => v === null || string(v) },
  head: {
    ...RUN, generated_at: time, cadence_seconds: integer(1, 31622400), count: integer(0), current_archive: string,
    former_keys: optional(v => Array.isArray(v) && v.every(k => kid(k?.kid) && key(k.key))),
  },
};

// Checks a parsed value and counts its members. Each of a document's records starts again at depth 1.
function countMembers(v, depth, isDocument) {
  need(!string(v) || v.isWellFormed(), 'V1: a lone surrogate');
  need(v !== Infinity && v !== -Infinity, 'V1: a number is too large');
  if (typeof v !== 'object' || v === null) return 0;
  need(depth <= 32, 'V5: nested too deep');
  let count = isObject(v) ? Object.keys(v).length : 0;
  for (const [member, child] of Object.entries(v))
    count += countMembers(member) + countMembers(child, isDocument && member === 'records' ? 0 : depth + 1);
  return count;
}

// Returns one of the site's files, or just over `limit` bytes of it.
async function download(site, path, limit) {
  let stream;
  if (/^https?:\/\//i.test(site)) {
    const options = { headers: { 'User-Agent': 'rsas-consumer/0.1' }, signal: AbortSignal.timeout(30000) };
    const response = await fetch(`${site.replace(/\/$/, '')}/${path}`, options);
    if (response.status !== 200) return response.body?.cancel();
    stream = response.body;
  } else {
    stream = fs.createReadStream(`${site}/${path}`);
  }
  const chunks = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit) break;
  }
  return Buffer.concat(chunks);
}

// Returns the JSON value in one of the site's files, or undefined if the file is unavailable (V23).
async function load(site, path, limit) {
  const raw = await download(site, path, limit).catch(() => undefined);
  if (!raw) return undefined;
  need(raw.length <= limit, `V5: ${path} is too large`);
  const json = new TextDecoder().decode(raw);
  let doc;
  try {
    doc = JSON.parse(json);
  } catch {
    return undefined;
  }
  need(isUtf8(raw) && isObject(doc), `V1: ${path} is not a JSON object in UTF-8`);
  // JSON.parse drops a repeated member, which leaves fewer members than there are colons outside strings.
  const colons = json.replace(/\\./g, '').replace(/"[^"]*"|[^":]+/g, '').length;
  const members = countMembers(doc, 1, true);
  need(members === colons, `V2: ${path} repeats a member`);
  return doc;
}

const keyObjects = new Map();
const importKey = v => createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: v.slice(8) } });

// Checks a document and returns the key that signed it. Node's Ed25519 (OpenSSL) enforces V7.
function check(doc, type, trusted) {
  need(doc?.rsas === '0.1' && doc.type === type, `V9: not an RSAS 0.1 ${type}`);
  for (const [member, form] of Object.entries({ kid, sig: binary(64), ...MEMBERS[type] }))
    need(form(doc[member]), `V4: a ${type} has a bad ${member}`);
  const { sig, ...unsigned } = doc;
  const input = Buffer.from(canonical(unsigned));
  const signed = k => verify(null, input, keyObjects.getOrInsertComputed(k.key, importKey), bytes(sig));
  const signer = trusted.find(k => (k.kid ?? doc.kid) === doc.kid && signed(k));
  need(signer, `V6: no trusted key signed a ${type} with kid ${doc.kid}`);
  return signer?.key;
}

// Returns the run that a page or head holds: its records, oldest first, and a map from each position to its chain.
function runOf(doc) {
  const records = doc.type === 'head' ? doc.records.toReversed() : doc.records;
  const first = doc.type === 'head' ? doc.count - records.length : doc.first;
  let chain = doc.prev_chain;
  const chains = new Map([[first, chain]]);
  for (const record of records) {
    chain = createHash('sha256').update(bytes(chain)).update(canonical(record)).digest('base64url');
    chains.set(first + chains.size, chain);
  }
  return { doc, records, first, end: first + records.length, chains };
}

// Checks the records of a page or head, and returns their run.
function checkRun(doc, trusted) {
  for (const record of doc.records) {
    check(record, 'record', trusted);
    need(Buffer.byteLength(canonical(record)) <= 16384, 'V5: a record is too large');
    need(!record.withdrawn || !(record.title || record.summary || record.link), 'V11: a withdrawal has content');
  }
  const run = runOf(doc);
  need(run.chains.get(run.end) === doc.chain, `V12: a ${doc.type} has the wrong chain`);
  need(run.first > 0 || doc.prev_chain === ZERO, `V12: a ${doc.type} does not start from the zero chain`);
  return run;
}

const agree = (a, b) => a.chains.entries().every(([position, chain]) => (b.chains.get(position) ?? chain) === chain);

// Checks each "prev_observed_at" against the runs before it, all of one history. Times compare as text.
function checkObserved(runs) {
  const statedAt = Map.groupBy(runs.filter(run => run.doc.prev_observed_at), run => run.first);
  const recordAt = new Map(runs.flatMap(run => run.records.map((record, i) => [run.first + i, record])));
  const positions = [...new Set(runs.flatMap(run => [...run.chains.keys()]))].sort((a, b) => a - b);
  let latest = '', complete = positions[0] === 0; // whether `latest` takes in every earlier record
  for (const position of positions) {
    for (const { doc } of statedAt.get(position) ?? []) {
      need(doc.prev_observed_at >= latest, `V26: a ${doc.type} hides a record before position ${position}`);
      need(doc.prev_observed_at <= latest || !complete, `V26: a ${doc.type} has too late a prev_observed_at`);
      latest = doc.prev_observed_at;
      complete = true;
    }
    const record = recordAt.get(position);
    if (!record) complete = false;
    else if (record.observed_at > latest) latest = record.observed_at;
  }
}

// Reads and checks the head. Only a pin may sign it (V20), but a former key may sign what it covers (V21).
async function readHead(site, pins) {
  const doc = await load(site, 'rsas/feed.json', 4 << 20);
  need(doc, 'V23: the head is unavailable', TEMPORARY);
  const signer = check(doc, 'head', pins);
  const former = doc.former_keys ?? [];
  const kids = [doc, ...former].map(k => k.kid);
  need(new Set(kids).size === kids.length, 'V21: former_keys repeats a kid');
  need(doc.records.length === Math.min(doc.count, 100), 'V16: the head has the wrong number of records');
  const last = Number(doc.current_archive.match(/\d+/));
  need(doc.current_archive === `archive/${pageName(last)}`, 'V17: current_archive does not name a page');
  need(last < Math.max(doc.count, 1), 'V17: too many pages for the count');
  need(doc.count <= 1000 * (last + 1), 'V17: too few pages for the count');
  const trusted = [...pins, ...former];
  return { ...checkRun(doc, trusted), signer, former, trusted, last };
}

// Returns the runs of the pages from `start`, which should hold position `from`, for as long as they are good.
async function readPages(site, head, start, from) {
  const pages = [];
  for (let n = start; n <= head.last; n++) {
    const doc = await load(site, `rsas/archive/${pageName(n)}`, 20 << 20);
    if (!doc) break;
    check(doc, 'page', head.trusted);
    need(doc.page === n, `V13: the file of page ${n} holds another`);
    need(doc.prev_archive === (n ? pageName(n - 1) : null), `V13: page ${n} has a bad link`);
    need(doc.records.length <= 1000, `V14: page ${n} is too long`);
    need(doc.records.length > 0 || (n === 0 && !doc.frozen), `V14: page ${n} is empty`);
    if (n > 0 && n === start && doc.first > from) return readPages(site, head, 0, from); // the pages were cut anew

    const page = checkRun(doc, head.trusted), before = pages.at(-1);
    need(n > 0 || page.first === 0, 'V15: page 0 does not start at 0');
    need(!before || page.first === before.end, `V15: page ${n} does not start where the one before ends`);
    need(!before || doc.prev_chain === before.doc.chain, `V15: page ${n} does not continue the chain`);
    const holdsNewest = page.first < Math.max(head.end, 1) && (!doc.frozen || page.end >= head.end);
    need(n < head.last ? page.end < head.end : holdsNewest, `V18: page ${n} does not fit the count`);
    need(agree(page, head), `V19: page ${n} and the head differ`);
    pages.push(page);
    if (!doc.frozen) break;
  }
  return pages;
}

const age = head => (Date.now() - Date.parse(head.generated_at)) / 1000;
const isAhead = head => age(head) < -300;
const isStale = head => isAhead(head) || age(head) > Number(process.env.MAX_AGE || 3 * head.cadence_seconds);

function save(file, value) {
  fs.writeFileSync(`${file}.tmp`, `${JSON.stringify(value)}\n`, { flush: true });
  fs.renameSync(`${file}.tmp`, file);
}

// Returns the records that are new since `state`, and the state after them. A state's position is the count of
// the head that it holds, since all or nothing is delivered.
async function poll(site, pins, state, proofFile) {
  const head = await readHead(site, pins);
  const held = state.head && runOf(state.head);
  const from = held?.end ?? 0;
  const needSameHistory = same => {
    if (!same) save(proofFile, [held.doc, head.doc]);
    need(same, `V24: history was rewritten; both heads are in ${proofFile}`, REWRITTEN);
  };
  if (held) {
    const dated = !state.wasAhead && !isAhead(head.doc); // a date that was ahead orders nothing (V25)
    const laterBy = dated ? Date.parse(head.doc.generated_at) - Date.parse(held.doc.generated_at) : 0;
    const retired = state.retired.includes(head.signer);
    const consistent = agree(head, held) && !(laterBy > 0 && head.end < held.first);
    const older = head.end < from || (head.end === from && (laterBy < 0 || retired));
    if (consistent && older) return { records: [], state };
    need(!retired, 'V22: a retired key signed the head');
    needSameHistory(consistent);
  }

  const start = Math.min(state.resume, head.last);
  const pages = await readPages(site, head, start, from);
  checkObserved([...pages, head]);
  const reached = Math.max(from, pages.at(-1)?.end ?? 0);
  need(reached >= head.first, `V23: records ${reached} to ${head.first - 1} are unavailable`, TEMPORARY);
  if (held) {
    needSameHistory(pages.every(page => agree(held, page)));
    checkObserved([held, ...pages, head]);
  }

  const between = (run, a, b) => run.records.filter((_, i) => run.first + i >= a && run.first + i < b);
  const fromPages = pages.flatMap(page => between(page, from, head.end));
  const records = [...fromPages, ...between(head, reached, head.end)]; // V23: the rest comes from the head
  const done = pages.findLast(page => page.doc.frozen && page.end <= head.end);
  const resume = done ? done.doc.page + 1 : start;
  const retired = [...new Set([...state.retired, ...head.former.map(k => k.key)])];
  return { records, state: { head: head.doc, wasAhead: isAhead(head.doc), retired, resume } };
}

function readPin(line) {
  const [, pinKid, pinKey] = line.match(/^(?:(?:kid\s+)?(\S+)\s+)?(\S+)$/) ?? [];
  need(optional(kid)(pinKid) && key(pinKey), 'unusable pin'); // V8, though Node too verifies nothing by such a key
  return { kid: pinKid, key: pinKey };
}

// Polls once, gives each new record's line to `print` and each problem to `warn`, and returns the exit status.
export async function consume([pinFile, site, stateFile], print, warn) {
  let state = { head: undefined, wasAhead: false, retired: [], resume: 0 };
  let status = 0, moved = false;
  try {
    need(site && Number(process.env.MAX_AGE || 0) >= 0, 'usage: [MAX_AGE=N] consumer.mjs PIN_FILE SITE [STATE_FILE]');
    const pins = fs.readFileSync(pinFile, 'utf8').trim().split(/\s*\n\s*/).map(readPin);
    if (stateFile && fs.existsSync(stateFile)) state = JSON.parse(fs.readFileSync(stateFile, 'utf8'));
    const next = await poll(site, pins, state, `${stateFile}.proof`);
    for (const record of next.records) await print(`${canonical(record)}\n`);
    state = next.state;
    if (stateFile) save(stateFile, state);
    moved = stateFile && next.records.length > 0;
  } catch (error) {
    warn(error.message.replace(/\s+/g, ' '));
    status = error.status ?? INVALID;
  }
  if (state.head && isStale(state.head)) { // V25: even if no head was fetched on this run
    warn(`stale: the head is dated ${state.head.generated_at}`);
    if (status === TEMPORARY || (status === 0 && !moved)) status = STALE;
  }
  return status;
}

if (import.meta.main) {
  process.stdout.on('error', () => {}); // a failed write is reported through its callback
  const print = line => new Promise((done, fail) => process.stdout.write(line, error => error ? fail(error) : done()));
  process.exitCode = await consume(process.argv.slice(2), print, console.error);
}
