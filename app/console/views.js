// Every view. Those that are `folded` stand under "More" in the navigation.
import { Activity } from "./views/activity.js";
import { Agents } from "./views/agents.js";
import { Apps } from "./views/apps.js";
import { Automation } from "./views/automation.js";
import { Explorer } from "./views/explorer.js";
import { Groups } from "./views/groups.js";
import { Home } from "./views/home.js";
import { Mail } from "./views/mail.js";
import { Memory } from "./views/memory.js";
import { Search } from "./views/search.js";
import { Secrets } from "./views/secrets.js";
import { Storage } from "./views/storage.js";
import { Tasks } from "./views/tasks.js";
import { Topics } from "./views/topics.js";
import { Trash } from "./views/trash.js";

const DAILY = [
  { name: "home", title: "Needs you", icon: "Inbox", key: "g h", View: Home },
  { name: "activity", title: "Activity", icon: "Activity", key: "g a", View: Activity },
  { name: "mail", title: "Mail", icon: "Mail", key: "g m", View: Mail },
  { name: "tasks", title: "Tasks", icon: "SquareKanban", key: "g b", View: Tasks },
  { name: "topics", title: "Topics", icon: "Hash", key: "g t", View: Topics },
  { name: "memory", title: "Memory", icon: "Brain", key: "g y", View: Memory },
  { name: "search", title: "Search", icon: "Search", key: "/", View: Search },
  { name: "agents", title: "Agents", icon: "Users", key: "g n", View: Agents },
];
const FOLDED = [
  { name: "groups", title: "Groups", icon: "UsersRound", View: Groups },
  { name: "apps", title: "Connected apps", icon: "Plug", View: Apps },
  { name: "automation", title: "Webhooks and jobs", icon: "Webhook", key: "g w", View: Automation },
  { name: "secrets", title: "Secrets", icon: "KeyRound", forOwners: true, View: Secrets },
  { name: "storage", title: "Storage", icon: "HardDrive", forOwners: true, View: Storage },
  { name: "trash", title: "Trash", icon: "Trash2", View: Trash },
  { name: "graphiql", title: "GraphiQL", icon: "Braces", key: "g q", View: Explorer },
];

export const VIEWS = [...DAILY, ...FOLDED.map((view) => ({ ...view, folded: true }))];
