export { ietf } from './ietf.js';
export { stables } from './stables.js';
export { stripe } from './stripe.js';
export { suby } from './suby.js';
