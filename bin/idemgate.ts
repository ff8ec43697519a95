#!/usr/bin/env node
import { idemgate } from '../lib/cli/idemgate.js';

await idemgate().parseAsync();
