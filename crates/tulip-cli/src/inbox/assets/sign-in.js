// A plain link carries no session, since the cookie is confined to the session's own root. This goes
// on to the same page under that root, which is kept where no other port or site can read it.

const root = localStorage.getItem("root");
if (root && !location.pathname.startsWith(root)) {
  location.replace(root + document.querySelector("[name=next]").value);
}
