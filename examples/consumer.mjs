// A complete RSAS 0.1 consumer for Node.js 26, with no packages. V1 to V25 are the rules of spec/RSAS-0.1.md.
//   [MAX_AGE=seconds] node consumer.mjs PIN_FILE SITE [STATE_FILE]
// Prints the records of SITE (a directory or URL), oldest first; with STATE_FILE, only those not printed before.
// Exits 0 verified, 1 invalid, 3 stale, 4 temporary failure, 5 history rewritten. A run that prints records and moves
// STATE_FILE past them only warns of a stale head. They count as delivered once written, so send them to a file.
// It polls once: waiting a cadence between runs, ETags and Retry-After are left to the caller.
import { isUtf8 } from 'node:buffer';
import { createHash, createPublicKey, verify } from 'node:crypto';
import fs from 'node:fs';

const [pinFile, site, stateFile] = process.argv.slice(2);
const INVALID = 1, STALE = 3, TEMPORARY = 4, REWRITTEN = 5, ZERO = Buffer.alloc(32).toString('base64url');
const need = (ok, why, status = INVALID) => { if (!ok) throw Object.assign(new Error(why), { status }); };
const pageName = n => `${String(n).padStart(5, '0')}.json`;
const canonical = v => Array.isArray(v) ? `[${v.map(canonical)}]` : !isObject(v) ? JSON.stringify(v) // RFC 8785
  : `{${Object.keys(v).sort().map(name => `${JSON.stringify(name)}:${canonical(v[name])}`)}}`;

// The forms of values (V3, V4, V8, V10), and the members that each type of document has.
const isObject = v => typeof v === 'object' && v !== null && !Array.isArray(v);
const string = v => typeof v === 'string', boolean = v => typeof v === 'boolean', name = v => string(v) && v !== '';
const optional = form => v => v === undefined || form(v), text = max => v => string(v) && [...v].length <= max;
const integer = (min, max = Infinity) => v => Number.isSafeInteger(v) && v >= min && v <= max;
const matches = pattern => v => string(v) && pattern.test(v), kid = matches(/^[\w.-]{1,64}$/);
const time = v => matches(/^\d{4}-.*Z$/)(v) && new Date(v).toJSON() === v.replace('Z', '.000Z');
const bytes = v => Buffer.from(v, 'base64url');
const binary = length => v => string(v) && bytes(v).length === length && bytes(v).toString('base64url') === v;
const P = 2n ** 255n - 19n, ORDER_8 = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n;
function key(v) {
  if (!matches(/^ed25519:/)(v) || !binary(32)(v.slice(8))) return false;
  const y = BigInt(`0x${bytes(v.slice(8)).reverse().toString('hex')}`) % 2n ** 255n;
  return y < P && ![0n, 1n, P - 1n, ORDER_8, P - ORDER_8].includes(y);
}
const RUN = { records: Array.isArray, prev_chain: binary(32), chain: binary(32) };
const MEMBERS = {
  record: { id: name, rev: integer(1), source: name, observed_at: time, published_at: optional(time),
    feed_url: optional(string), guid: optional(string), link: optional(matches(/^(https?:\/\/|$)/i)),
    title: optional(text(500)), summary: optional(text(300)), withdrawn: optional(boolean) },
  page: { ...RUN, page: integer(0), first: integer(0), frozen: boolean, prev_archive: v => v === null || string(v) },
  head: { ...RUN, generated_at: time, cadence_seconds: integer(1, 31622400), count: integer(0), current_archive: string,
    former_keys: optional(v => Array.isArray(v) && v.every(k => kid(k?.kid) && key(k.key))) },
};

// Checks a parsed value (V1, V5) and counts its members. Each of a document's records starts again at depth 1.
function countMembers(v, depth, isDocument) {
  need(string(v) ? v.isWellFormed() : v !== Infinity && v !== -Infinity, 'V1: lone surrogate or huge number');
  if (typeof v !== 'object' || v === null) return 0;
  need(depth <= 32, 'V5: nested too deep');
  return Object.entries(v).reduce((sum, [k, child]) => sum + countMembers(k) + (isObject(v) ? 1 : 0)
    + countMembers(child, isDocument && k === 'records' ? 0 : depth + 1), 0);
}

// Returns the JSON object in one of the site's files, or undefined if the file is unavailable (V23).
async function load(path, limit) {
  const chunks = [], options = { headers: { 'User-Agent': 'rsas-consumer/0.1' }, signal: AbortSignal.timeout(30000) };
  let size = 0, raw, json, doc;
  try {
    const response = /^https?:\/\//i.test(site) && await fetch(`${site.replace(/\/$/, '')}/${path}`, options);
    if (response && response.status !== 200) return await response.body?.cancel();
    for await (const chunk of response ? response.body : fs.createReadStream(`${site}/${path}`)) {
      if ((size += chunk.length) > limit) break;
      chunks.push(chunk);
    }
    doc = JSON.parse(json = new TextDecoder().decode(raw = Buffer.concat(chunks)));
  } catch { if (size <= limit) return undefined; }
  need(size <= limit, `V5: ${path} is too large`);
  need(isUtf8(raw) && isObject(doc), `V1: ${path} is not a JSON object in UTF-8`);
  // JSON.parse drops a repeated member, which leaves fewer members than there are colons outside strings.
  const colons = json.replace(/\\./g, '').replace(/"[^"]*"|[^":]+/g, '').length;
  need(countMembers(doc, 1, true) === colons, `V2: ${path} repeats a member`);
  return doc;
}

// Checks a document and returns the key that signed it. Node's Ed25519 (OpenSSL) enforces V7.
function check(doc, type, trusted) {
  need(doc?.rsas === '0.1' && doc.type === type, `V9: not an RSAS 0.1 ${type}`);
  for (const [member, form] of Object.entries({ kid, sig: binary(64), ...MEMBERS[type] }))
    need(form(doc[member]), `V3, V4, V8 or V10: a ${type} has a bad ${member}`);
  const { sig, ...unsigned } = doc, input = Buffer.from(canonical(unsigned));
  const signer = trusted.find(k => (k.kid ?? doc.kid) === doc.kid && verify(null, input,
    createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: k.key.slice(8) } }), bytes(sig)));
  need(signer, `V6, V20 or V21: no trusted key signed a ${type} with kid ${doc.kid}`);
  return signer.key;
}

// Checks the records of a page or head, oldest first, and returns a map from each position to the chain there.
function checkRun(doc, first, records, trusted) {
  let chain = doc.prev_chain;
  const chains = new Map([[first, chain]]);
  for (const record of records) {
    check(record, 'record', trusted);
    need(Buffer.byteLength(canonical(record)) <= 16384, 'V5: a record is too large');
    need(!record.withdrawn || !(record.title || record.summary || record.link), 'V11: a withdrawal has content');
    chain = createHash('sha256').update(bytes(chain)).update(canonical(record)).digest('base64url');
    chains.set(first + chains.size, chain);
  }
  need(chain === doc.chain && (first > 0 || doc.prev_chain === ZERO), `V12: a ${doc.type} has the wrong chain`);
  return chains;
}
const agree = (a, b) => [...a].every(([position, chain]) => !b.has(position) || b.get(position) === chain);

// Reads pages `start` to `last` while they are good. Returns their records from position `from` on, their chains,
// and the page at which to resume next time.
async function readPages(start, last, from, count, trusted) {
  const good = { records: [], chains: new Map(), resume: start };
  for (let n = start, end = 0; n <= last; n++) {
    const page = await load(`rsas/archive/${pageName(n)}`, 20 << 20);
    if (!page) break;
    check(page, 'page', trusted);
    const { first, records, frozen } = page;
    need(page.page === n && page.prev_archive === (n ? pageName(n - 1) : null), `V13: page ${n} is misplaced`);
    need(records.length <= 1000 && (records.length > 0 || (n === 0 && !frozen)), `V14: page ${n} has a bad length`);
    if (n > 0 && n === start && first > from) return readPages(0, last, from, count, trusted); // pages were recut
    need(n === start ? n > 0 || first === 0 : first === end && page.prev_chain === good.chains.get(end),
      `V15: page ${n} does not start where the one before ends`);
    end = first + records.length;
    need(n < last ? end < count : first < Math.max(count, 1) && (!frozen || end >= count), `V18: at page ${n}`);
    checkRun(page, first, records, trusted).forEach((chain, position) => good.chains.set(position, chain));
    good.records.push(...records.filter((_, i) => first + i >= from && first + i < count));
    if (!frozen) break;
    if (end <= count) good.resume = n + 1;
  }
  return good;
}

// What a consumer remembers. Its position is the held head's count, since it delivers all or nothing.
let state = { head: undefined, wasAhead: false, chains: [], retired: [], resume: 0 };
const age = head => (Date.now() - Date.parse(head.generated_at)) / 1000, isAhead = head => age(head) < -300;
const isStale = head => isAhead(head) || age(head) > Number(process.env.MAX_AGE || 3 * head.cadence_seconds);
function save(file, value) {
  fs.writeFileSync(`${file}.tmp`, `${JSON.stringify(value)}\n`, { flush: true });
  fs.renameSync(`${file}.tmp`, file);
}

async function poll(pins) {
  const head = await load('rsas/feed.json', 4 << 20);
  need(head, 'V23: the head is unavailable', TEMPORARY);
  const signer = check(head, 'head', pins), former = head.former_keys ?? [], trusted = [...pins, ...former]; // V20, V21
  const kids = [head, ...former].map(k => k.kid), { count } = head, recent = head.records.toReversed();
  need(new Set(kids).size === kids.length, 'V21: former_keys repeats a kid');
  need(recent.length === Math.min(count, 100), 'V16: the head has the wrong number of records');
  const last = Number(head.current_archive.match(/\d+/));
  need(head.current_archive === `archive/${pageName(last)}` && last < Math.max(count, 1) && count <= 1000 * (last + 1),
    'V17: bad current_archive');
  const first = count - recent.length, chains = checkRun(head, first, recent, trusted);

  // Compare with the held head (V22, V24). A date that was ahead orders nothing.
  const held = state.head, heldChains = new Map(state.chains), from = held?.count ?? 0;
  const laterBy = held && !state.wasAhead && !isAhead(head)
    ? Date.parse(head.generated_at) - Date.parse(held.generated_at) : 0;
  const consistent = agree(chains, heldChains) && !(laterBy > 0 && count < from - held.records.length);
  if (consistent && (count < from || (count === from && laterBy < 0))) return; // older: go on by the held head
  need(!state.retired.includes(signer), 'V22: a retired key signed the head');
  const needSameHistory = same => {
    if (!same) save(`${stateFile}.proof`, [held, head]);
    need(same, `V24: history was rewritten; both heads are in ${stateFile}.proof`, REWRITTEN);
  };
  needSameHistory(consistent);

  const pages = await readPages(Math.min(state.resume, last), last, from, count, trusted);
  const end = from + pages.records.length;
  need(agree(chains, pages.chains), 'V19: the pages and the head differ');
  need(end >= first, `V23: records ${end} to ${first - 1} are unavailable`, TEMPORARY);
  needSameHistory(agree(heldChains, pages.chains));

  for (const record of [...pages.records, ...recent.slice(end - first)]) // V23: the rest comes from the head
    await new Promise((done, fail) => process.stdout.write(`${canonical(record)}\n`, e => e ? fail(e) : done()));
  const retired = [...new Set([...state.retired, ...former.map(k => k.key)])];
  state = { head, wasAhead: isAhead(head), chains: [...chains], retired, resume: pages.resume };
  if (stateFile) save(stateFile, state);
  if (stateFile && count > from) process.exitCode = 0;
}

const problems = [];
process.stdout.on('error', () => {}); // a failed write is reported through its callback
try {
  need(site && Number(process.env.MAX_AGE || 0) >= 0, 'usage: [MAX_AGE=N] consumer.mjs PIN_FILE SITE [STATE_FILE]');
  const pins = fs.readFileSync(pinFile, 'utf8').trim().split(/\s*\n\s*/).map(line => {
    const [, pinKid, pinKey] = line.match(/^(?:(?:kid\s+)?(\S+)\s+)?(\S+)$/) ?? [];
    need(optional(kid)(pinKid) && key(pinKey), 'V8: unusable pin');
    return { kid: pinKid, key: pinKey };
  });
  if (stateFile && fs.existsSync(stateFile)) state = JSON.parse(fs.readFileSync(stateFile, 'utf8'));
  await poll(pins);
} catch (error) {
  problems.push(error.message.replace(/\s+/g, ' '));
  process.exitCode = error.status ?? INVALID;
}
if (state.head && isStale(state.head)) { // V25: even if no head was fetched on this run
  problems.push(`stale: the head is dated ${state.head.generated_at}`);
  if ((process.exitCode ?? TEMPORARY) === TEMPORARY) process.exitCode = STALE;
}
if (problems.length) console.error(problems.join('; '));
