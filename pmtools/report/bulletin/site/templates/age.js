// The page is static, so only the reader's clock can tell that it has grown old, or that the day has changed.
function showAge() {
  const notice = document.getElementById("old");
  const isOld = Date.now() > Date.parse(notice.dataset.after);
  notice.hidden = !isOld;
  const dayLength = 24 * 3600 * 1000;
  const today = Math.floor((Date.now() + 1000 * notice.dataset.offset) / dayLength);
  const names = {"-1": notice.dataset.yesterday, "0": notice.dataset.today, "1": notice.dataset.tomorrow};
  for (const day of document.querySelectorAll("[data-date]")) {
    const daysAhead = Date.parse(day.dataset.date) / dayLength - today;
    day.textContent = names[daysAhead] || day.dataset.weekday;
  }
}
showAge();
setInterval(showAge, 60 * 1000);
