// Appended to a report by page_test.sh. It uses the page as a person would, and leaves what it saw
// in the title.
'use strict';

const seen = [];
const all = (selector) => [...document.querySelectorAll(selector)];
const tick = (name) => all('nav label').find((label) => label.textContent === ` ${name}`).click();
const count = () => document.getElementById('count').textContent;

seen.push(`headline=${document.getElementById('headline').textContent}`);
seen.push(`count=${count()}`, `rows-in-document=${all('.row').length}`);
seen.push(`lanes=${all('#lanes span').map((lane) => lane.textContent)}`);
seen.push(`plots=${all('#plots h2').map((title) => title.textContent)}`);
seen.push(`behind=${all('.row.behind').length > 0}`);

const packet = all('.row.packet').find((row) => row.textContent.includes('PUBLISH'));
if (packet) packet.click();
seen.push(`detail=${document.getElementById('detail').textContent.replace(/\n/g, ' ')}`);

const [fault] = all('#faults button');
if (fault) fault.click();
seen.push(`first-fault=${all('.row.chosen.fault').map((row) => row.textContent)}`);

tick('packet');
seen.push(`packets-when-hidden=${all('.row.packet').length}`);
tick('packet');
document.getElementById('none').click();
tick('sensor-1');
seen.push(`lanes-of-one=${all('#lanes span').map((lane) => lane.textContent)}`);

seen.push(`injected=${all('img, b').length + Number('injected' in window)}`);
seen.push(`fetched=${performance.getEntriesByType('resource').length}`);
document.title = `\n${seen.join('\n')}\n`;
