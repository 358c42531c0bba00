// For TypeScript's checker: a module that a script requires may be anything.
declare module '*';
declare function require(name: string): any;
