// Every page works without these modules. They add keys, results as you type, and keeping the reader's place.
import "./place.js";
import "./search.js";
import "./keys.js";
import "./controls.js";
