// MQTT.js behind the lines of docs/clients.md.

/* eslint-env node */
'use strict';

const mqtt = require('mqtt');
const {Buffer} = require('node:buffer');
const process = require('node:process');
const readline = require('node:readline');

/** @typedef {Record<string, string>} Words */

/** @type {any} */
let client;

/**
 * @param {string} verb
 * @param {Record<string, string | number | Uint8Array>} words
 */
function report(verb, words = {}) {
  const pairs = Object.entries(words).map(([key, value]) => {
    const text = Buffer.from(typeof value === 'number' ? `${value}` : value).toString('latin1');
    /** @type {(byte: string) => string} */
    const escape = (byte) => '%' + byte.charCodeAt(0).toString(16).padStart(2, '0');
    return ` ${key}=${text.replace(/[^!-$&-~]/g, escape)}`;
  });
  console.log(`dejanet: ${verb}${pairs.join('')}`);
}

/** @param {Words} c */
function connect(c) {
  /** @type {Record<string, string | number>} */
  const properties = {};
  if (c.session_expiry) properties.sessionExpiryInterval = Number(c.session_expiry);
  if (c.receive_max) properties.receiveMaximum = Number(c.receive_max);
  if (c.auth_method) properties.authenticationMethod = c.auth_method;
  const transport = c.transport ?? 'tcp';
  client = mqtt.connect({
    protocol: transport,
    host: c.host,
    port: Number(c.port),
    ca: ['tls', 'wss'].includes(transport) ? require('node:fs').readFileSync('ca.crt') : undefined,
    clientId: c.id,
    protocolVersion: c.version === '5' ? 5 : 4,
    clean: c.clean === '1',
    keepalive: Number(c.keepalive),
    username: c.username,
    password: c.password,
    will: c.will_topic && {
      topic: c.will_topic,
      payload: c.will_payload,
      qos: Number(c.will_qos),
      retain: c.will_retain === '1',
    },
    topicAliasMaximum: c.topic_alias_max && Number(c.topic_alias_max),
    properties,
  });
  /** @type {(challenge: any, answer: (error: null, packet: any) => void) => void} */
  const echo = (challenge, answer) => answer(null, challenge);
  client.handleAuth = echo;
  client.on('error', (/** @type {Error} */ error) => console.log(error.message));
  const own = client;  // One that has been told to leave may close after the next has connected.
  client.on('connect', () => own === client && report('connected'));
  client.on('close', () => own === client && report('disconnected'));
  /** @type {(topic: string, payload: Uint8Array, packet: {qos: number}) => void} */
  const receive = (topic, payload, {qos}) => report('received', {topic, qos, payload});
  client.on('message', receive);
}

/** @param {Words} c */
function publish(c) {
  const {topic, qos, payload} = c;
  const properties = c.user_key && {
    contentType: c.content_type,
    responseTopic: c.response_topic,
    userProperties: {[c.user_key]: c.user_value},
  };
  report('accepted', {topic, qos, payload});
  /** @type {(error?: Error) => void} */
  const end = (error) => report(error ? 'failed' : 'completed', {payload});
  client.publish(topic, payload, {qos: Number(qos), retain: c.retain === '1', properties}, end);
}

readline.createInterface({input: process.stdin}).on('line', (/** @type {string} */ line) => {
  const [verb, ...words] = line.split(' ');
  const c = Object.fromEntries(words.map((word) => word.split(/=(.*)/, 2).map(decodeURIComponent)));
  if (verb === 'connect') connect(c);
  if (verb === 'subscribe') client.subscribe(c.topic, {qos: Number(c.qos)});
  if (verb === 'unsubscribe') client.unsubscribe(c.topic);
  if (verb === 'publish') publish(c);
  if (verb === 'disconnect') {
    // Without force, it would wait for every acknowledgement.
    client.end(Object.keys(client.outgoing).length > 0);
    client = undefined;
  }
});
