import type { Alarm, Dashboard } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { createAlarms, createAlarmTopic } from './alarms.js';
import { createDashboard } from './dashboard.js';
import type { Watched } from './watched.js';

export interface MonitoringOptions {
  /** @default a new topic, with no subscribers */
  readonly alarmTopic?: ITopic;
  /** Your own tables, to watch beside the key table. @default none */
  readonly tables?: readonly ITable[];
}

/** A dashboard, and alarms that say what to do. */
export class Monitoring extends Construct {
  readonly alarmTopic: ITopic;
  readonly alarms: readonly Alarm[];
  readonly dashboard: Dashboard;

  constructor(scope: Construct, id: string, subject: Watched, options: MonitoringOptions = {}) {
    super(scope, id);
    const watched = { ...subject, tables: [...subject.tables, ...(options.tables ?? [])] };
    this.alarmTopic = options.alarmTopic ?? createAlarmTopic(this);
    const alarms = createAlarms(this, watched, this.alarmTopic);
    this.alarms = alarms;
    this.dashboard = createDashboard(this, watched, alarms);
  }
}
