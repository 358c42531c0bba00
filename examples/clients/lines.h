// Commands and reports for an adapter in C. docs/clients.md describes them.

#ifndef DEJANET_EXAMPLES_CLIENTS_LINES_H_
#define DEJANET_EXAMPLES_CLIENTS_LINES_H_

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMostWords = 32 };

typedef struct {
  const char* verb;
  const char* keys[kMostWords];
  const char* values[kMostWords];
  int count;
} Command;

static inline void Unescape(char* text) {
  char* out = text;
  for (; *text != '\0'; ++text, ++out) {
    *out = *text;
    if (*text != '%' || !isxdigit(text[1]) || !isxdigit(text[2])) continue;
    const char digits[] = {text[1], text[2], '\0'};
    *out = (char)strtol(digits, NULL, 16);
    text += 2;
  }
  *out = '\0';
}

// Waits for the next line, which lasts until the next call. False at the end of the input.
static inline bool ReadCommand(Command* command) {
  static char* line = NULL;
  static size_t capacity = 0;
  if (getline(&line, &capacity, stdin) < 0) return false;
  char* rest = line;
  *command = (Command){.verb = strsep(&rest, " \n")};
  while (rest != NULL && *rest != '\0' && command->count < kMostWords) {
    char* value = strsep(&rest, " \n");
    command->keys[command->count] = strsep(&value, "=");
    if (value == NULL) continue;
    Unescape(value);
    command->values[command->count++] = value;
  }
  return true;
}

static inline bool Is(const Command* command, const char* verb) {
  return strcmp(command->verb, verb) == 0;
}

// Null if the command has no such key.
static inline const char* Optional(const Command* command, const char* key) {
  for (int i = 0; i < command->count; ++i) {
    if (strcmp(command->keys[i], key) == 0) return command->values[i];
  }
  return NULL;
}

static inline const char* Text(const Command* command, const char* key) {
  const char* value = Optional(command, key);
  return value != NULL ? value : "";
}

static inline int Number(const Command* command, const char* key) {
  return (int)strtoul(Text(command, key), NULL, 10);
}

static inline void PrintValue(const char* key, const char* bytes, size_t size) {
  printf(" %s=", key);
  for (size_t i = 0; i < size; ++i) {
    const unsigned char byte = bytes[i];
    printf(isgraph(byte) && byte != '%' ? "%c" : "%%%02X", byte);
  }
}

// `topic` may be null, for a report that names only a payload.
static inline void Report(const char* verb, const char* topic, int qos, const char* payload,
                          size_t size) {
  flockfile(stdout);
  printf("dejanet: %s", verb);
  if (topic != NULL) {
    PrintValue("topic", topic, strlen(topic));
    printf(" qos=%d", qos);
  }
  PrintValue("payload", payload, size);
  puts("");
  funlockfile(stdout);
}

#endif  // DEJANET_EXAMPLES_CLIENTS_LINES_H_
