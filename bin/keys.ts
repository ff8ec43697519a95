import { keys } from '../lib/reference/keys.js';

await keys().parseAsync();
