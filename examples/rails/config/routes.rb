Rails.application.routes.draw do
  post "checkout", to: "checkouts#create"
end
