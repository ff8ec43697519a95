// Loaded into each function under test: it takes its clock from a file, and signs its calls with its name and process.
const { readFileSync } = require('node:fs');

const realNow = Date.now;
Date.now = () => realNow() + Number(readFileSync(process.env.CLOCK_FILE, 'utf8'));
process.env.AWS_SESSION_TOKEN = `${process.pid} ${process.env.AWS_LAMBDA_FUNCTION_NAME}`;
