import { stables, suby } from 'idemgate';
import { privateClock } from './clock.js';
import { paymentApp } from './payments-app.js';

// Tells the proxy which process is calling, so that it can kill that one.
process.env.AWS_SESSION_TOKEN = String(process.pid);

/** `paymentApp` in a process of its own. */
export function handler({ name, contract, effect, operation, offsetMs = 0, fails, padding }, context) {
  const app = paymentApp({ name, contract: { suby, stables }[contract], effect, operation });
  const clock = Object.assign(privateClock(), { offsetMs });
  const handle = async (pay) => ({ ...(await pay({ padding })), ...(fails && { statusCode: 500 }) });
  return clock.run(() => app.send({}, handle, context));
}
