// The album in the browser's own database, so that a reload loses no photo and no edit.

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const opening = indexedDB.open("evcap");
opening.onupgradeneeded = () => opening.result.createObjectStore("photos", { keyPath: "id" });
const database = outcome(opening);
let unsaved = 0;

async function write(change) {
  unsaved += 1;
  const transaction = (await database).transaction("photos", "readwrite");
  change(transaction.objectStore("photos"));
  await new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(new Error("The browser cannot store more: download your captions."));
  });
  unsaved -= 1;
}

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

export const all = async () => outcome((await database).transaction("photos").objectStore("photos").getAll());

export const add = (photo) => write((photos) => photos.add(photo));

export const remove = (id) => write((photos) => photos.delete(id));

// Writes only the changes, so that another tab's edit survives. A typed edit brings back a photo that
// another tab removed.
export const update = (photo, changes) =>
  write(async (photos) => {
    const stored = (await outcome(photos.get(photo.id))) ?? (changes.edit && photo);
    if (stored) photos.put({ ...stored, ...changes });
  });
