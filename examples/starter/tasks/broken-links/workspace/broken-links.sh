#!/bin/sh
grep 404
