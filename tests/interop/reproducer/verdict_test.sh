#!/usr/bin/env bash
PYTHONPATH=scenarios/reproducer exec /usr/bin/python3 -B tests/interop/reproducer/verdict_test.py
