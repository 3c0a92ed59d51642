//! The built-in client for MCP servers.

mod stdio;
